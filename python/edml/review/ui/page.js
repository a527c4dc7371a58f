// Client-side callbacks of the grids and the chart, and the functions that Python calls to update them.

// NiceGUI needs sessionStorage, which a browser may deny to a notebook iframe. Nothing must persist.
Object.defineProperty(window, "sessionStorage", { value: {} });

const edml = {
  requests: new Map(),
  nextRequest: 0,
  pendingSeries: new Map(),
  collapsedParents: new Set(),

  // The row selection is a list of [start, stop, isSelected] over list indices, applied in order.
  // AG Grid's own cannot span rows that are not loaded, so it only paints this one.
  selectedRanges: [],
  anchorIndex: 0,

  rowSource: {
    getRows(request) {
      const [{ colId, sort } = { colId: "rank" }] = request.sortModel;
      const [order, start, firstBlock] = [[colId, sort === "desc"], request.startRow, request.context];
      if (start === 0 && String(order) === String(firstBlock.order)) {
        request.successCallback(firstBlock.rows, firstBlock.count);
      } else {
        edml.requests.set(++edml.nextRequest, request);
        emitEvent("rows_requested", { request: edml.nextRequest, version: firstBlock.version, start, order });
      }
    },
  },

  receiveRows(requestId, { rows, count }) {
    edml.requests.get(requestId)?.successCallback(rows, count);
    edml.requests.delete(requestId);
  },

  reloadRows({ api }, firstBlock, resetScroll, showGroup) {
    Object.assign(api.getGridOption("context"), firstBlock);
    edml.selectedRanges = [];
    api.deselectAll();
    api.setColumnsVisible(["group"], showGroup);
    if (!resetScroll) return api.refreshInfiniteCache();
    const [colId, isDescending] = firstBlock.order;
    edml.anchorIndex = 0;
    api.applyColumnState({ state: [{ colId, sort: isDescending ? "desc" : "asc" }], defaultState: { sort: null } });
    api.setGridOption("datasource", edml.rowSource);
  },

  isRowSelected(index) {
    return edml.selectedRanges.findLast(([start, stop]) => start <= index && index < stop)?.[2] ?? false;
  },

  paintSelection({ api }) {
    api.forEachNode((node) => node.data && node.setSelected(edml.isRowSelected(node.rowIndex)));
  },

  selectRows({ api, context, node, column, event }) {
    if (!node.data) return;
    const index = node.rowIndex;
    const isAdditive = event.ctrlKey || event.metaKey || event.key === " " || column.getColDef().field === undefined;
    if (!event.shiftKey) edml.anchorIndex = index;
    const isSelected = event.shiftKey || !isAdditive || !edml.isRowSelected(index);
    const range = [Math.min(index, edml.anchorIndex), Math.max(index, edml.anchorIndex) + 1, isSelected];
    edml.selectedRanges = [...(isAdditive ? edml.selectedRanges : []), range];
    edml.paintSelection({ api });
    emitEvent("rows_selected", { version: context.version, ranges: edml.selectedRanges });
  },

  handleRowClick(params) {
    const { column, data, event } = params;
    const opensRow = column.getColId() === "open" ? event.detail === 1 : event.detail === 2 && column.getColDef().field;
    if (data && opensRow) emitEvent("row_opened", data.position);
    else if (event.detail < 2) edml.selectRows(params);
  },

  handleRowKey(params) {
    const { data, event } = params;
    if (!data || ![" ", "Enter"].includes(event.key)) return false;
    event.preventDefault();
    if (event.type !== "keydown" || event.repeat) return true;
    if (event.key === "Enter") emitEvent("row_opened", data.position);
    else edml.selectRows(params);
    return true;
  },

  groupsSelected({ api, source }) {
    if (source !== "api" && source !== "rowDataChanged") {
      emitEvent("groups_selected", api.getSelectedRows().map((group) => group.index));
    }
  },

  // AG Grid Community has no tree, so each parent is a row, which is moved above its sorted groups.
  nestGroups({ nodes }) {
    const getChildren = (parent) => nodes.filter((node) => node.data.parent_id === parent.data.id);
    const roots = nodes.filter((node) => !node.data.parent_id);
    nodes.splice(0, nodes.length, ...roots.flatMap((node) => [node, ...(node.data.children ? getChildren(node) : [])]));
  },

  handleParentClick({ api, data, event }) {
    if (!data.children || event.target.closest("button")) return;
    api.forEachNode((node) => node.setSelected(data.children.includes(node.data.index)));
    emitEvent("groups_selected", data.children);
  },

  requestRename({ data, event }) {
    if (event?.target.closest("button")) return;
    emitEvent("rename_requested", { group: data.children?.[0] ?? data.index, is_parent: Boolean(data.children) });
  },

  updateGroups({ api }, changes, selected) {
    const { update } = api.applyTransaction(changes);
    api.refreshCells({ rowNodes: update, force: true });
    api.forEachNode((node) => {
      const isSelected = selected.includes(node.data.index);
      if (isSelected === node.isSelected()) return;
      node.setSelected(isSelected);
      if (isSelected && node.displayed) api.ensureNodeVisible(node);
    });
  },

  makeDiv(className, textContent) {
    return Object.assign(document.createElement("div"), { className, textContent });
  },

  makeIconButton(icon, title, onclick) {
    const properties = { textContent: icon, title, ariaLabel: title, onclick };
    return Object.assign(document.createElement("button"), properties);
  },

  accuracyCell({ data }) {
    if (data.children) return "";
    const cell = edml.makeDiv("accuracy", data.accuracy_figure);
    cell.append(edml.makeDiv("muted", data.accuracy_kind));
    return cell;
  },

  parentCell({ api, data }) {
    const cell = edml.makeDiv("parent", "");
    const toggle = edml.makeIconButton("expand_more", `Collapse or expand ${data.name}`, () => {
      if (!edml.collapsedParents.delete(data.id)) edml.collapsedParents.add(data.id);
      toggle.ariaExpanded = !edml.collapsedParents.has(data.id);
      api.onFilterChanged();
    });
    toggle.ariaExpanded = !edml.collapsedParents.has(data.id);
    const rename = edml.makeIconButton("edit", `Edit the name ${data.name}`, () => edml.requestRename({ data }));
    cell.title = data.name;
    cell.append(toggle, edml.makeDiv("name", data.name), rename);
    return cell;
  },

  groupCell({ api, data }) {
    if (data.children) return edml.parentCell({ api, data });
    const cell = edml.makeDiv(data.parent_id ? "group nested" : "group", "");
    cell.style.borderColor = data.color;
    cell.title = `${data.name}\n${data.title}`;
    cell.append(edml.makeDiv(`name${data.named ? "" : " unnamed"}${data.locked ? " locked" : ""}`, data.name));
    if (data.title) cell.append(edml.makeDiv("muted", data.title));
    return cell;
  },

  // The chart is slowest to render, so its updates are coalesced and deferred until the grids have painted.
  async draw(element, series) {
    const isScheduled = edml.pendingSeries.size > 0;
    for (const update of series) edml.pendingSeries.set(update.id, { ...edml.pendingSeries.get(update.id), ...update });
    if (isScheduled) return;
    for (let frames = 0; frames < 2 || !element.chart; frames++) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    element.chart.setOption({ series: [...edml.pendingSeries.values()] });
    edml.pendingSeries.clear();
  },
};

// By the second click of a double click, the control under the pointer may have another meaning.
for (const type of ["mousedown", "click"]) {
  addEventListener(type, (event) => {
    if (event.detail > 1 && event.target.closest("button, [role=checkbox], [role=switch], .q-item, .q-dialog__backdrop")) {
      event.stopPropagation();
    }
  }, true);
}

// Handle T on the client: during a server round trip, the next keystrokes would run as shortcuts.
addEventListener("keydown", (event) => {
  const field = document.querySelector(".tab:not(.hidden) .question input");
  const isShortcut = !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input") || document.querySelector(".dialog"));
  if (field && isShortcut && event.key.toLowerCase() === "t") {
    event.preventDefault();
    field.focus();
  }
});
