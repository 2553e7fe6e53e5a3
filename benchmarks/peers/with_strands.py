import asyncio

from bare import CONCURRENCY, ask, goldens, report
from strands_evals import Case, Experiment
from strands_evals.evaluators import Equals


async def task(case):
    return {"output": await ask(case.input)}


cases = [Case(name=name, input=question, expected_output=expected) for name, question, expected in goldens()]
experiment = Experiment(cases=cases, evaluators=[Equals()])
report(asyncio.run(experiment.run_evaluations_async(task, max_workers=CONCURRENCY)).test_passes)
