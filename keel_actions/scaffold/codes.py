"""Findings of keel init."""

from keel_actions.core.findings import Code, Nature

FOLDER_IN_USE = Code("folder-in-use", "keel init was given a folder that holds files.", nature=Nature.USAGE)
