"""A tuning, in the trainer: split the photos, train a candidate, judge it, and rebuild on the winner."""
