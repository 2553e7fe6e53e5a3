// One simulation a line in, one result a line out.
import { createInterface } from "node:readline";
import { runSimulation } from "@cloud-copilot/iam-simulate";

for await (const line of createInterface({ input: process.stdin })) {
  const { errors, overallResult, result, results } = await runSimulation(JSON.parse(line), {
    simulationMode: "Strict",
  });
  const ignored = (results ?? [result]).flatMap((each) => each?.ignoredContextKeys ?? []);
  console.log(JSON.stringify({ errors, decision: overallResult, ignored }));
}
