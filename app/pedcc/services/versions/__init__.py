"""From a version in the registry to a model that answers. The gateway and the trainer share this."""
