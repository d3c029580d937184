"""Find files, and turn them into upright sRGB pixels."""
