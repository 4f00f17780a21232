"""Reading the layout of real tables and files, and storing it."""
