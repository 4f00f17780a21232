"""History in `dv_ops`. The macros own its tables and SQL; this finds it and calls them."""
