"""What real rows have in common, and so which flips are unusual. It is entered at judge.py."""
