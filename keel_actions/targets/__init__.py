"""Where agents run and evidence is kept: this machine, or AWS."""
