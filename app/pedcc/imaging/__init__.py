"""Image files to sRGB pixels, within limits on size and memory."""
