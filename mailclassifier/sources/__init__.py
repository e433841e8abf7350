"""Places that mail comes from. Each only hands bytes to `services.mail.ingest`."""
