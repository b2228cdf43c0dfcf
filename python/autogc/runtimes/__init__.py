"""The plug-ins that come with autogc. Each is loaded by the name of its module."""
