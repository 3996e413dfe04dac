"""The parts of import_scan that need scipy and the readers, which load only when it is called."""
