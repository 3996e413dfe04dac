"""The types of scenes and scans, as stored and as sent."""
