"""One module for each group of routes. They parse and authorise; the services do the work."""
