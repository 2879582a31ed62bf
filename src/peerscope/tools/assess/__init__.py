"""`assess` compares one draft with accepted and rejected papers."""
