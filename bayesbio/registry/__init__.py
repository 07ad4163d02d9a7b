"""What a case study is, and finding the model and data that a user names."""
