"""A result that is no longer allowed when a step would take it: prints what the agent then does."""

import importlib

a, design = (importlib.import_module(f"stale.{name}") for name in ["a", "design"])
parameters = design.Parameters()
env, controller = design.Environment.new(parameters), a.Controller.new(parameters)
ticket = controller.step(env).action.ticket
controller.report(env, a.Succeeded())
env.safe = True
controller.finish(ticket, a.PlanSuccess(speed=1))
env.safe = False
print("stale:", type(controller.step(env)).__name__, controller.variables.speed)
print("replaced:", controller.finish(ticket, a.PlanSuccess(speed=0)))
print("then:", type(controller.step(env)).__name__, controller.variables.speed)
print("at last:", type(controller.step(env)).__name__)
