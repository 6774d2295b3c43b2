"""How experts are trained. Everything here but `recipes` needs torch."""
