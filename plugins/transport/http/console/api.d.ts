// The members of the API's answers that the console uses. /api/openapi.json describes them all.

interface Me {
  user: string | null;
  node: string;
  version: string;
  now: string;
}

interface Replica {
  broker: string;
  replica?: number;
  role: 'master' | 'slave' | null;
  address: string | null;
  state: string;
  in_sync?: boolean;
  refusal?: string;
  error?: string;
  problems?: string[];
  version?: string;
  started_at?: string;
  log_bytes?: number;
  log_end?: number;
  timers?: number;
  disk_free_bytes?: number;
}

interface Archive {
  broker: string;
  id: number | null;
  role: string | null;
  location: string | null;
  objects: number | null;
  bytes: number | null;
  inherited_bytes: number | null;
  waiting_bytes: number | null;
  waiting_ms: number | null;
  fault: string | null;
  damaged: string[];
}

interface LoadedPlugin {
  broker: string;
  id: number;
  kind: string;
  name: string;
  version: string;
  library: string;
  summary: string;
  settings: Record<string, string>;
  state: string;
  fault: string | null;
  calls: number | null;
  errors: number | null;
  seconds: number | null;
}

interface Finding {
  problem: string;
  subject: string;
  evidence: string;
  fix: string;
}

interface Minute {
  at: string;
  sent: number | null;
  delivered: number | null;
  lag: number | null;
}

interface Retention {
  retention: string | null;
  retention_size: string | null;
  retention_from: string;
}

interface TopicRow extends Retention {
  topic: string;
  message_type: string | null;
  queue_count: number;
  messages: number;
  group_count: number;
  brokers: string[];
}

interface TopicSettings extends Retention {
  broker: string;
  read_queues: number;
  write_queues: number;
  access: string;
  message_type: string | null;
}

interface Topic {
  topic: string;
  messages: number;
  timers: number;
  transactions: number;
  queue_count: number;
  group_count: number;
  unread: number | null;
  retries?: number;
  settings: TopicSettings[];
}

interface TopicQueue {
  broker: string;
  queue: number;
  start: number;
  end: number;
  last_stored_at: string | null;
}

interface LiteTopic {
  lite_topic: string;
  broker: string;
  messages: number;
  last_stored_at: string | null;
}

interface Lag {
  lag: number | null;
  lag_seconds: number | null;
}

interface GroupRow extends Lag {
  group: string;
  member_count: number;
  dead_letters: number;
}

interface GroupSettings {
  broker: string;
  enabled: boolean;
  broadcast: boolean;
  fifo: boolean;
  max_retries: number;
  allocator: string | null;
  start: string;
  filter?: string;
  lite_parent?: string;
  lite_model?: string;
  dead_letter_retention: string | null;
  dead_letter_retention_size: string | null;
  dead_letter_retention_from: string;
}

interface Group extends GroupRow {
  waiting_retries: number;
  expired_unread: number;
  settings: GroupSettings[];
  subscriptions: { topic: string; filter_type: string; filter: string }[];
  retention: {
    topic: string;
    broker: string;
    expired_unread: number;
    last_expired_at: string | null;
    held: number;
    held_until: string | null;
  }[];
}

interface GroupQueue extends Lag {
  topic: string;
  broker: string;
  queue: number;
  offset: number;
  end: number;
  owners: string[];
  silent_owners: string[];
}

interface GroupMember {
  client_id: string;
  address: string;
  language: string;
  answers: boolean | null;
}

interface Move {
  topic: string;
  broker: string;
  queue: number;
  from: number;
  to: number;
  skipped: number;
  repeated: number;
}

interface Message {
  id: string;
  topic: string;
  stored_topic: string;
  broker: string;
  queue: number;
  offset: number | null;
  stored_at: string;
  pending: 'timer' | 'transaction' | null;
  due_at: string | null;
  retries: number;
  tag: string;
  keys: string[];
  message_group: string;
  properties: Record<string, string>;
  body?: string;
  body_base64?: string;
  body_bytes: number;
}

interface DeadLetter extends Message {
  ref: string;
}

interface Explanation {
  topic: string;
  broker: string;
  group: string;
  state: string;
  until: string | null;
  detail: string;
}

interface Pending {
  id: string;
  topic: string;
  broker: string;
  stored_at: string;
  tag: string;
  keys: string[];
  due_at?: string;
  producer_group?: string;
  checks?: number;
}

interface PendingPage {
  total: number;
  next: string | null;
  timers?: Pending[];
  transactions?: Pending[];
}

type RightsList = 'publish' | 'subscribe' | 'groups' | 'manage_topics' | 'manage_groups' | 'addresses';

interface User extends Record<RightsList, string[]> {
  user: string;
  enabled: boolean;
  admin: boolean;
  observe: boolean;
  rules: number;
  secret_set: string | null;
  brokers: string[];
}
