// The types that the console's modules share. Only the type check reads this file.

/** The global that chart.js defines. */
declare const Chart: typeof import('chart.js').Chart;

/** What is false, null or undefined is left out. */
type View = Tag | string | false | null | undefined | View[];

interface Tag {
  selector: string;
  props: Props;
  children: View[];
}

/** Attributes. A name that starts with "on" or "." sets the element's property instead. */
interface Props {
  /** Tells an element from its siblings. */
  key?: string;
  /** Runs after each drawing, once the element is in the page. */
  after?: (element: any, isNew: boolean) => unknown;
  [name: string]: unknown;
}

type Tone = 'neutral' | 'accent' | 'good' | 'warn' | 'bad';

/** The values in an address. None is empty. */
type Query = Record<string, string | undefined>;

/** Values for an address or a request. */
type Arguments = Record<string, string | number | boolean | null | undefined>;

interface Page {
  /** The name of the one topic, group or message that it shows. */
  subject?: string;
  actions?: View;
  body: View;
}

interface Answer<T> {
  data: T;
  total?: number;
  skipped: number;
  next?: string;
  /** The stopped broker groups, whose part it lacks. */
  absent?: string;
}

interface Resource<T> {
  /** The latest. It stays while something does not answer. */
  answer?: Answer<T>;
  /** 0 until it has had an answer of its own. */
  answeredAt: number;
  error?: import('./lib/api.js').ApiError;
  failingSince: number;
}

interface Rights {
  allowed: Resource<string[]>;
  /** An operation is written as in "POST /api/purge". */
  may(operation: string): boolean;
  /** Whether the user may do that for at least one topic or group. */
  maySome(operation: string): boolean;
}

interface Column<Row> {
  title: View;
  cell(row: Row): View;
  /** The member by which the server sorts. */
  sort?: string;
  kind?: 'text' | 'number' | 'time' | 'prose' | 'controls' | 'tick';
  isMinor?: boolean;
}

interface Table<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  key(row: Row): string;
}

/** What a form holds. */
interface Typed {
  text(name: string): string;
  /** Only the fields that differ from how they began, so that a change undoes nobody else's. */
  edited: Record<string, string | number | boolean>;
}
