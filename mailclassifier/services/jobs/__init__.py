"""Work that is done later, or in another process."""
