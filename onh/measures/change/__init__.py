"""The change in an eye between two scans."""
