"""One reader for each kind of scan file. `formats.point_files` chooses among them."""
