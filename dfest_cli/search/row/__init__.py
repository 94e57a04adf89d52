"""All that `explain` wants to know about one row, as one search. It is entered at search.py."""
