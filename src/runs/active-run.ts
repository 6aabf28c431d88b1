import { agentTool } from '../agent/own-tools.ts';
import { lowest, type Confidence, type Degradation } from '../domain/confidence.ts';
import { ToolwrightError } from '../domain/errors.ts';
import type { EventBody } from '../domain/events.ts';
import type { Payload } from '../domain/json.ts';
import type { RunRef } from '../domain/run.ts';
import type { Wire } from '../domain/wire.ts';
import type { StoredRun } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import { noSuchTool } from '../tools/catalog.ts';
import type { McpListing } from '../tools/mcp/servers.ts';
import type { RegistryView } from '../tools/registry.ts';
import type { RunContext, Tool } from '../tools/tool.ts';
import { callerOf } from './caller.ts';
import type { Runtime } from './runtime.ts';

/** One delivery of one activity. Temporal delivers it again when a worker dies or the store is down. */
export interface Delivery {
  /** Temporal's run id, which changes on reset and continue-as-new. */
  workflowRun: string;
  /** Counts up within a workflow run. */
  activity: number;
  /** From 1. */
  attempt: number;
  /** Aborts when the run no longer wants the result, or the worker is stopping. */
  signal: AbortSignal;
  /** Before what cannot be undone. Rejects if the run no longer wants it, even when `signal` has yet to say so. */
  lastChance(): Promise<void>;
}

/** What a worker knows of one of Temporal's workflow runs. */
export interface WorkflowRun {
  record: StoredRun;
  /** Higher for each continue-as-new and reset. */
  epoch: number;
  /** The lowest step that this worker has served. */
  firstStep: number;
  caller?: Promise<string>;
}

/** A run as one activity sees it: who asked, what it may use, and its timeline. */
export class ActiveRun {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly record: StoredRun;
  readonly execution: string;
  readonly epoch: number;
  readonly step: number;
  readonly delivery: Delivery;
  readonly view: RegistryView;
  /** For users' callbacks. */
  readonly context: RunContext;
  /** The lowest of what the run has consumed so far. */
  confidence: Confidence;
  readonly #found = new Map<string, Promise<Tool>>();
  readonly #workflowRun: WorkflowRun;
  #refused?: Promise<Set<string>>;

  constructor(runtime: Runtime, workflowRun: WorkflowRun, ref: RunRef, delivery: Delivery) {
    const { record, epoch } = workflowRun;
    const { runId, scope, context, startedAt } = record;
    this.runtime = runtime;
    this.store = runtime.store;
    this.record = record;
    this.execution = record.execution;
    this.epoch = epoch;
    this.step = ref.step ?? 0;
    this.#workflowRun = workflowRun;
    this.delivery = delivery;
    this.view = { scope, startedAt, made: ref.made };
    this.context = { runId, scope, context: structuredClone(context) };
    this.confidence = ref.confidence;
  }

  /** Throws `not_found` or `not_allowed` when this run may not use it. `version` picks one of a made tool. */
  tool(name: string, version?: number): Promise<Tool> {
    const key = JSON.stringify([name, version]);
    let tool = this.#found.get(key);
    if (!tool) this.#found.set(key, (tool = this.#find(name, version)));
    return tool;
  }

  /** The tools that this run may use. */
  async tools(): Promise<McpListing> {
    const { tools, down } = await this.runtime.catalog.list(this.view);
    const reachable = (tool: Tool): boolean => tool.kind !== 'made' || tool.uses.every((name) => this.#grants(name));
    return { tools: tools.filter((tool) => this.#grants(tool.name) && reachable(tool)), down };
  }

  /** The lists that narrow this run's tools. It may use a tool that is on all of them. */
  toolLists(): string[][] {
    const { kind, settings } = this.record;
    const lists = [settings.tools, kind === 'agent' ? this.runtime.config.agent.tools : undefined];
    return lists.filter((list) => list !== undefined);
  }

  /** Equal for runs of one caller. */
  caller(): Promise<string> {
    return (this.#workflowRun.caller ??= callerOf(this.runtime.config, this.record));
  }

  /** The tools of which its lineage has had a call denied, or left to expire. */
  refusedTools(): Promise<Set<string>> {
    return (this.#refused ??= this.store.approvals.refusedTools(this.record.root));
  }

  /** The lowest of what its lineage has consumed. */
  async lineageConfidence(): Promise<Confidence> {
    const consumed = await this.store.lineages.degradations(this.record);
    return lowest([this.confidence, ...consumed.map(({ confidence }) => confidence)]);
  }

  consume(degradation: Degradation): void {
    this.confidence = lowest([this.confidence, degradation.confidence]);
  }

  /** Adds to the timeline, once for each `key`. By default that is once for this activity, place and kind of event. */
  emit(body: EventBody, key = this.#keyOf(body)): Promise<void> {
    return this.runtime.emit(this.record, body, key);
  }

  pack(wire: Wire): Promise<Payload> {
    return this.store.blobs.pack(wire, this.execution);
  }

  packValue(value: unknown): Promise<Payload> {
    return this.store.blobs.packValue(value, this.execution);
  }

  async #find(name: string, version?: number): Promise<Tool> {
    const isAgent = this.record.kind === 'agent';
    const own = isAgent ? agentTool(this, name) : undefined;
    if (own) return own;
    const view = version === undefined ? this.view : { ...this.view, made: { [name]: version } };
    const tool = await this.runtime.catalog.find(view, name);
    if (!tool) {
      const next = isAgent
        ? `Find others with search_tools${this.runtime.config.agent.createTools ? ', or make it by calling create_tool' : ''}.`
        : '"toolwright tools list" shows the tools that there are.';
      throw new ToolwrightError('not_found', `${noSuchTool(name, await this.tools())} ${next}`);
    }
    if (this.#grants(name)) return tool;
    throw new ToolwrightError('not_allowed', `${name} is not among the tools that this run may use.`);
  }

  #grants(name: string): boolean {
    return this.toolLists().every((list) => list.includes(name)) || Object.hasOwn(this.view.made ?? {}, name);
  }

  #keyOf(body: EventBody): string {
    const facets = (['path', 'status', 'step'] as const).map((name) => Reflect.get(body, name) as string | undefined);
    return [this.delivery.workflowRun, this.delivery.activity, body.type, ...facets].join(':');
  }
}
