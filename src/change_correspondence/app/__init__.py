"""What people see: words, reports, and the browser demo."""
