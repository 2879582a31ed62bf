"""`advise` tells an author where the ratings stand and which concerns to answer.

`advice` is the entry point. It reads reviews with `review_file` or `forum`. `forms` recognises
their review form, and `scale` their rating scale. `acceptance` turns ratings into a probability,
`concerns` finds the reviewers' points and a rebuttal's answers, and `refit` trains the model.
"""
