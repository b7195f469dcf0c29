"""Jobs from one file to another, and many of them at once."""

from versors.jobs.batch import Outcome, run_many
from versors.jobs.cleaning import Cleaned
from versors.jobs.journal import Journal
from versors.jobs.planning import Task, plan

__all__ = ["Cleaned", "Journal", "Outcome", "Task", "plan", "run_many"]
