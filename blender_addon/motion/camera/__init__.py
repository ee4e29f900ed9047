"""The camera, which is worked out from the finished shot, so that it can move before its subjects do."""
