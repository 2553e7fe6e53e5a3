from langchain_aws import ChatBedrockConverse
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from support_desk.lookups import get_order, track_parcel

INSTRUCTIONS = SystemMessage(
    "You are a shop's support desk. Look the order up before you say anything about it, and name its id."
    " Only the carrier knows where a parcel is: the order's own status may be stale. A final-sale item"
    " cannot be returned; any other can. Answer in one or two sentences."
)
TOOLS = [get_order, track_parcel]

model = ChatBedrockConverse(model="us.anthropic.claude-haiku-4-5-20251001-v1:0").bind_tools(TOOLS)


def think(state: MessagesState) -> dict:
    return {"messages": [model.invoke([INSTRUCTIONS, *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile(checkpointer=InMemorySaver())


def answer(question: str, thread_id: str) -> str:
    state = graph.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": thread_id}})
    return state["messages"][-1].text
