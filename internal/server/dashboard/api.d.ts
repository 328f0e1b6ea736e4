// The parts of the API's answers that the dashboard reads. /api/openapi.json has them whole.
declare namespace API {
  interface Usage { tokens: number; usd?: number }
  interface Account extends Usage { estimated?: Usage; unmeteredTurns?: number; unreported?: boolean }
  interface Pause { agent: string; cause: string; until: string; resets: boolean; detail: string; fallback?: string }
  interface Wait { text: string; on?: string; since: string }
  interface Head extends Account {
    id: string; goal: string; state: string; live: boolean; branch: string; began: string; seconds: number;
    reserved?: Usage; pauses?: Pause[]; wait?: Wait;
  }
  interface Summary extends Head { taskStates: Record<string, number>; needCount: number; error?: string }
  interface Run extends Head {
    seq: number; resumable?: boolean; reason?: string; stage?: string; base: string; baseName: string;
    budget: Usage & { time: string }; budgetSeconds: number;
    tasks: TaskStatus[]; graph: Record<string, string[]>; queue?: string[]; needs: Need[];
    findings?: Finding[]; notices?: string[]; redGates?: string[]; flakyGates?: string[]; refusals?: SandboxRefusal[];
    amendments?: Amendment[]; directions?: Direction[];
  }
  interface Amendment {
    number: number; text: string; about?: string; replacesGoal?: boolean; from?: string; outcome?: string; reason?: string;
    added?: string[]; changed?: string[]; dropped?: string[];
  }
  interface Direction { kind: string; from?: string; task?: string; verb?: string; text?: string; about?: string }
  interface TaskStatus extends Account {
    id: string; role: string; goal: string; state: string; attempts: number; seconds: number;
    reason?: string; wait?: Wait; commit?: string; output: string; approach?: string; unverified?: string[];
    group?: string; ahead?: string[]; leaseHolders?: string[]; files?: string[];
    stopped?: boolean; dropped?: boolean; takenBy?: string; folder?: string; author?: string;
    report?: { summary?: string; why?: string; risks?: string[] };
  }
  interface Need {
    id: string; run?: string; task?: string; kind: string; text: string; evidence?: string;
    goal?: string; answer?: string; failures?: string[];
    sides?: { task: string; patch: string }[]; files?: string[]; verbs: string[];
    next?: string; folder?: string; noteHint?: string;
  }
  interface RunNeed extends Need { run: string }
  interface Finding { severity: string; file?: string; line?: number; message: string; role?: string; task?: string }
  interface Change { before?: string; after?: string; landed: boolean; with: string[]; ahead: string[]; files: ChangedFile[]; findings: Finding[] }
  interface ChangedFile {
    path: string; oldPath?: string; status: "added" | "modified" | "deleted" | "renamed"; added: number; removed: number;
    binary?: boolean; mode?: string; generated?: boolean; version: string; tasks?: string[];
  }
  interface FileDiff { lines: DiffLine[]; next?: number }
  interface DiffLine { kind: "hunk" | "context" | "added" | "removed" | "note"; old?: number; new?: number; tokens: { text: string; class?: string }[] }
  interface SandboxRefusal { access: string; target: string; by: string; task?: string; setting?: string; risk?: string; background?: boolean }
  interface Task {
    status: TaskStatus;
    spec: { background?: string; constraints?: string[]; dependsOn?: string[]; reads?: string[]; writes?: string[]; group?: string; acceptance?: Record<string, string | string[]>[] };
    findings: Finding[]; flaws: string[]; jobs: Job[];
    toolCalls: { time: string; tool: string; arguments?: string; result?: string; refused?: boolean }[];
    setbacks: { time: string; cause: string; summary: string; evidence?: string }[];
  }
  interface Job { id: number; time: string; title: string; agent?: string; attempt?: number; outcome?: string; gates?: { name: string; outcome: string; seconds: number }[] }
  interface Text { text: string }
  interface Passage extends Text { from: number; next: number; size: number }
  interface Happening { seq: number; time: string; type: string; task?: string; text: string }
  interface Lease { task: string; state: string; stopped?: boolean; reason?: string; held: boolean; writes: string[]; extra: string[] }
  interface Contract { file: string; readers: string[]; versions: { commit: string; tasks: string[]; breaking: string[] }[] }
  interface Mail { time: string; from: string; to: string; text: string; about?: string }
  interface Span { activity: string; beside?: string; for?: string; attempt?: number; cause?: string; failed?: boolean; start: number; end: number }
  interface Share extends Account { time: Record<string, number>; rework: Record<string, Account & { attempts: number; seconds: number }> }
  interface Role extends Share { name: string }
  interface OneAgent extends Account { seconds: number; runSeconds: number; verdict: string }
  interface Waste extends Account { attempts: number; reviews: number; seconds: number; gateSeconds: number }
  interface Report extends Share {
    oneAgent?: OneAgent; wasted?: Waste;
    seconds: number; spans: Span[]; chain: (Span & { task?: string; after?: string })[];
    tasks: (Share & { id: string; attempts: number; spans: Span[] })[]; roles: Role[]; own?: Role[];
  }
}
