import asyncio

from bare import CONCURRENCY, ask, goldens, report
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

cases = [Case(name=name, inputs=question, expected_output=expected) for name, question, expected in goldens()]
dataset = Dataset(name="goldens", cases=cases, evaluators=[EqualsExpected()])
result = asyncio.run(dataset.evaluate(ask, max_concurrency=CONCURRENCY, progress=False))
report([case.assertions["EqualsExpected"].value for case in result.cases])
