import logging

from benchmarks import speed
from benchmarks.reporting import run_parts
from benchmarks.speed.interfaces import cohort, hosts, interfaces, long_cohort
from benchmarks.speed.readers import jpeg_2000, readers
from benchmarks.speed.release import pores_against_release, surfaces_against_release
from benchmarks.speed.steps import against_the_papers, steps
from benchmarks.speed.training import training, training_memory

logging.disable(logging.INFO)
parts = (against_the_papers, surfaces_against_release, steps, readers, jpeg_2000, interfaces, hosts, cohort)
parts += (pores_against_release, training, training_memory, long_cohort)
run_parts(speed.__doc__, {part.__name__: part for part in parts})
