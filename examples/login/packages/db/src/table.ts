/** Rows by key. They live in memory, so that the example needs no server. */
export class Table<Row> {
  readonly #rows = new Map<string, Row>();

  insert(key: string, row: Row): Row {
    if (this.#rows.has(key)) throw new Error("the key is taken");
    this.#rows.set(key, row);
    return row;
  }

  find(key: string): Row | undefined {
    return this.#rows.get(key);
  }
}
