"""`make gpu-report`: does the project work on this device, and how fast?"""
