"""Reading users' images and tables, and writing files safely."""
