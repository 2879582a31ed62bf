"""`advise` tells an author where the ratings stand and which concerns to answer."""
