"""The `pedcc` command. Its modules import the rest only inside a command, so that --help is instant."""
