"""AgentCore Runtime: versions, DEFAULT, named endpoints, sticky sessions, and zips that really run."""

import json
import secrets
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.rig.microvms import MicroVm, defect_of
from tests.rig.wire import AwsError

_DEFAULT_LIFECYCLE = {"idleRuntimeSessionTimeout": 900, "maxLifetime": 28_800}
_MAX_ENDPOINTS = 10
_NOT_CONFIGURATION = ("agentRuntimeId", "agentRuntimeName", "clientToken", "tags")


def _absent(what):
    return AwsError("ResourceNotFoundException", f"{what} was not found.", 404)


def _conflict(message):
    return AwsError("ConflictException", message, 409)


@dataclass
class Changing:
    """Time is counted in looks: a change ends after so many, which keeps tests quick and certain."""

    status: str
    looks_left: int
    failure: str | None = None

    @property
    def busy(self):
        return self.status.endswith("ING")

    def look(self):
        if self.busy and self.looks_left <= 0:
            failed = self.status.replace("ING", "E_FAILED")
            self.status = failed if self.failure else "GONE" if self.status == "DELETING" else "READY"
        self.looks_left -= 1
        return {"status": self.status, **({"failureReason": self.failure} if self.failure else {})}


@dataclass
class Version:
    configuration: dict
    state: Changing
    data: bytes
    vm: MicroVm | None = None


@dataclass
class Endpoint:
    target: str
    state: Changing
    previous: str | None = None

    @property
    def live(self):
        return self.target if self.state.status == "READY" else self.previous


@dataclass
class Runtime:
    name: str
    id: str
    arn: str
    versions: dict = field(default_factory=dict)
    endpoints: dict = field(default_factory=dict)
    sessions: dict = field(default_factory=dict)
    policy: str | None = None

    @property
    def newest(self):
        return str(len(self.versions))


class AgentCore:
    def __init__(self, aws, folder, read_artifact, variables_for):
        self._folder, self._read_artifact, self._variables_for = folder, read_artifact, variables_for
        self._lock = threading.RLock()
        self._replies = {}
        self._vms = []
        self.runtimes = {}
        # How many looks a change takes, and a reason that the next one is to fail with.
        self.lag, self.next_failure = 1, None
        self.max_versions = 1000
        for operation, handler in {
            "CreateAgentRuntime": lambda call: self.create(call.account, call.region, call.params),
            "UpdateAgentRuntime": self._update,
            "GetAgentRuntime": self._get,
            "DeleteAgentRuntime": self._delete,
            "CreateAgentRuntimeEndpoint": self._create_endpoint,
            "UpdateAgentRuntimeEndpoint": self._update_endpoint,
            "GetAgentRuntimeEndpoint": self._get_endpoint,
            "DeleteAgentRuntimeEndpoint": self._delete_endpoint,
            "PutResourcePolicy": self._put_policy,
            "GetResourcePolicy": self._get_policy,
            "DeleteResourcePolicy": self._delete_policy,
        }.items():
            aws.handle("bedrock-agentcore-control", operation, self._once_a_token(handler))
        aws.handle("bedrock-agentcore", "InvokeAgentRuntime", self._invoke)

    def close(self):
        for vm in self._vms:
            vm.close()

    def _once_a_token(self, handler):
        def guarded(call):
            with self._lock:
                token = call.params.get("clientToken")
                reply = self._replies.get(token) or handler(call)
                if token:
                    self._replies[token] = reply
                return reply

        return guarded

    def _change(self, status, failure=None):
        failure, self.next_failure = failure or self.next_failure, None
        return Changing(status, self.lag, failure)

    def _runtime(self, call):
        params = call.params
        named = params.get("agentRuntimeId") or params.get("agentRuntimeArn") or params["resourceArn"]
        runtime = self.runtimes.get(named.rpartition("/")[2])
        if runtime is None or runtime.arn.split(":")[4] != call.account:
            raise _absent(named)
        return runtime

    def _about(self, runtime, number):
        return {
            "agentRuntimeArn": runtime.arn,
            "agentRuntimeId": runtime.id,
            "agentRuntimeVersion": number,
            "createdAt": datetime.now(UTC),
            "status": runtime.versions[number].state.status,
        }

    def _add_version(self, runtime, params, status):
        if "requireServiceS3Endpoint" in params.get("networkConfiguration", {}).get("networkModeConfig", {}):
            raise AwsError("ValidationException", "requireServiceS3Endpoint cannot be set.")
        if len(runtime.versions) >= self.max_versions:
            raise AwsError("ServiceQuotaExceededException", "The agent has too many versions.", 402)
        data = self._read_artifact(params["agentRuntimeArtifact"]["codeConfiguration"]["code"]["s3"])
        sent = {name: value for name, value in params.items() if name not in _NOT_CONFIGURATION}
        configuration = {"lifecycleConfiguration": _DEFAULT_LIFECYCLE, **sent}
        number = str(len(runtime.versions) + 1)
        runtime.versions[number] = Version(configuration, self._change(status, defect_of(data)), data)
        runtime.endpoints["DEFAULT"] = Endpoint(number, Changing("READY", 0))
        return self._about(runtime, number)

    def create(self, account, region, params):
        name = params["agentRuntimeName"]
        identifier = f"{name}-{secrets.token_hex(5)}"
        runtime = Runtime(
            name, identifier, f"arn:aws:bedrock-agentcore:{region}:{account}:runtime/{identifier}"
        )
        reply = self._add_version(runtime, params, "CREATING")
        self.runtimes[identifier] = runtime
        return reply

    def _update(self, call):
        runtime = self._runtime(call)
        if runtime.versions[runtime.newest].state.busy:
            raise _conflict("The runtime is being updated.")
        return {**self._add_version(runtime, call.params, "UPDATING"), "lastUpdatedAt": datetime.now(UTC)}

    def _get(self, call):
        runtime = self._runtime(call)
        number = call.params.get("agentRuntimeVersion", runtime.newest)
        if number not in runtime.versions:
            raise _absent(f"Version {number}")
        version = runtime.versions[number]
        if (state := version.state.look())["status"] == "GONE":
            del self.runtimes[runtime.id]
            raise _absent(runtime.id)
        named = {"agentRuntimeName": runtime.name, "lastUpdatedAt": datetime.now(UTC)}
        return {**version.configuration, **self._about(runtime, number), **named, **state}

    def _delete(self, call):
        runtime = self._runtime(call)
        if set(runtime.endpoints) != {"DEFAULT"}:
            raise _conflict("The runtime still has endpoints.")
        runtime.versions[runtime.newest].state = self._change("DELETING")
        return {"status": "DELETING"}

    def _endpoint(self, runtime, name):
        if name not in runtime.endpoints:
            raise _absent(f"The endpoint {name}")
        return runtime.endpoints[name]

    def _about_endpoint(self, runtime, name):
        return {
            "agentRuntimeArn": runtime.arn,
            "agentRuntimeEndpointArn": f"{runtime.arn}/runtime-endpoint/{name}",
            "targetVersion": runtime.endpoints[name].target,
            "status": runtime.endpoints[name].state.status,
            "createdAt": datetime.now(UTC),
        }

    def _aim(self, runtime, name, call, status, previous):
        number = call.params.get("agentRuntimeVersion", runtime.newest)
        if number not in runtime.versions:
            raise _absent(f"Version {number}")
        runtime.endpoints[name] = Endpoint(number, self._change(status), previous)
        return self._about_endpoint(runtime, name)

    def _create_endpoint(self, call):
        runtime, name = self._runtime(call), call.params["name"]
        if name in runtime.endpoints:
            raise _conflict(f"The endpoint {name} exists.")
        if len(runtime.endpoints) >= _MAX_ENDPOINTS:
            raise AwsError("ServiceQuotaExceededException", "The agent has too many endpoints.", 402)
        return self._aim(runtime, name, call, "CREATING", None)

    def _update_endpoint(self, call):
        runtime, name = self._runtime(call), call.params["endpointName"]
        endpoint = self._endpoint(runtime, name)
        if endpoint.state.busy:
            raise _conflict(f"The endpoint {name} is being updated.")
        return {
            **self._aim(runtime, name, call, "UPDATING", endpoint.live),
            "lastUpdatedAt": datetime.now(UTC),
        }

    def _get_endpoint(self, call):
        runtime, name = self._runtime(call), call.params["endpointName"]
        endpoint = self._endpoint(runtime, name)
        if (state := endpoint.state.look())["status"] == "GONE":
            del runtime.endpoints[name]
            raise _absent(f"The endpoint {name}")
        named = {"name": name, "id": f"{name}-0123456789", "lastUpdatedAt": datetime.now(UTC)}
        live = {"liveVersion": endpoint.live} if endpoint.live else {}
        return {**self._about_endpoint(runtime, name), **named, **live, **state}

    def _delete_endpoint(self, call):
        self._endpoint(self._runtime(call), call.params["endpointName"]).state = self._change("DELETING")
        return {"status": "DELETING"}

    def _put_policy(self, call):
        self._runtime(call).policy = call.params["policy"]
        return {"policy": call.params["policy"]}

    def _get_policy(self, call):
        if (policy := self._runtime(call).policy) is None:
            raise _absent("A resource policy")
        return {"policy": policy}

    def _delete_policy(self, call):
        self._get_policy(call)
        self._runtime(call).policy = None
        return {}

    def _refuse_if_denied(self, runtime, role):
        """Only the kind of statement that a stop makes; the IAM simulator judges policies in full."""
        for statement in json.loads(runtime.policy or '{"Statement": []}')["Statement"]:
            spared = statement.get("Condition", {}).get("ArnNotEquals", {}).get("aws:PrincipalArn")
            denied = (
                statement["Effect"] == "Deny"
                and "bedrock-agentcore:InvokeAgentRuntime" in statement["Action"]
            )
            if denied and role != spared:
                raise AwsError("AccessDeniedException", "An explicit deny in a resource-based policy.", 403)

    def _vm(self, version):
        if version.vm is None:
            configuration = version.configuration
            variables = {
                **configuration.get("environmentVariables", {}),
                **self._variables_for(configuration["roleArn"]),
            }
            entry_point = configuration["agentRuntimeArtifact"]["codeConfiguration"]["entryPoint"]
            version.vm = MicroVm(self._folder, version.data, entry_point, variables)
            self._vms.append(version.vm)
        return version.vm

    def _invoke(self, call):
        session, qualifier = call.params["runtimeSessionId"], call.params.get("qualifier", "DEFAULT")
        with self._lock:
            runtime = self._runtime(call)
            self._refuse_if_denied(runtime, call.role)
            if (number := self._endpoint(runtime, qualifier).live) is None:
                raise _absent(f"A version behind {qualifier}")
            # A session keeps the code that it began with.
            vm = runtime.sessions.setdefault((qualifier, session), self._vm(runtime.versions[number]))
        return {"contentType": "application/json", "response": vm.invoke(call.params["payload"], session)}

    def new_credentials(self):
        """New sessions get new microVMs, and so credentials from after this moment."""
        with self._lock:
            for runtime in self.runtimes.values():
                for version in runtime.versions.values():
                    version.vm = None
