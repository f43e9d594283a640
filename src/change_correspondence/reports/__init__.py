"""Results for people to read: sentences, pages and sheets."""
