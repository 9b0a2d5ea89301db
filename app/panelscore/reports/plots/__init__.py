"""The report's figures. Each function draws on the canvas that it is given.

None imports matplotlib, and none tells two things apart by hue alone.
"""
