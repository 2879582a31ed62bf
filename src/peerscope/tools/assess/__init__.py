"""`assess` compares one draft with accepted and rejected papers.

`assessment` is the entry point. `draft` reads the draft's features and its anonymity issues.
`draft_model` is the small linear model that scores them, and `refit` trains that model.
"""
