"""From records to what people read. Nothing here runs a model."""
