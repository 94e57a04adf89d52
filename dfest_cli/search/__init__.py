"""The searches. They see the model only as answers to the offsets that they yield."""
