"""Mission files of other programs. `importer` reads them and `exporter` writes them."""
