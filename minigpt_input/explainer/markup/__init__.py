"""HTML that knows no trace: its elements, and the page, style and script around a figure."""
