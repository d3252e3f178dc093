"""`python -m onh.deploy` and the operators, under their public names. The code is in `onh.hosts.deploy`."""
