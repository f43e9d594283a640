"""What people see: words, the report on many pairs, and the browser demo."""
