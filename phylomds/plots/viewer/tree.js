// The tree as arrays. The scripts of this folder share one scope, in the order that page.py gives.
//
// Nodes are in preorder, so a clade is a range of nodes. Leaves are numbered by their rows, from
// the top, and so are their names. Depths run from 0 to 1, where 1 stands for the length `span`.

/** Add to the page's data what lets a drawing pass over a whole clade. */
function indexedTree(data) {
  const { parents, rows, depths } = data;
  const tree = {
    ...data,
    size: data.names.length,
    hasLabels: data.labels.some(Boolean),
    leafAt: new Int32Array(data.names.length),
    cladeEnd: Int32Array.from(parents, (_, node) => node + 1),
    firstRow: new Float64Array(parents.length).fill(Infinity),
    lastRow: new Float64Array(parents.length),
    forkTop: Float64Array.from(rows),
    forkBottom: Float64Array.from(rows),
    deepest: Float64Array.from(depths),
  };
  const { cladeEnd, firstRow, lastRow, forkTop, forkBottom, deepest } = tree;
  for (let node = parents.length - 1; node >= 0; node--) {
    if (isLeaf(tree, node)) {
      firstRow[node] = lastRow[node] = rows[node];
      tree.leafAt[rows[node]] = node;
    }
    const parent = parents[node];
    if (parent < 0) break;
    cladeEnd[parent] = Math.max(cladeEnd[parent], cladeEnd[node]);
    firstRow[parent] = Math.min(firstRow[parent], firstRow[node]);
    lastRow[parent] = Math.max(lastRow[parent], lastRow[node]);
    forkTop[parent] = Math.min(forkTop[parent], rows[node]);
    forkBottom[parent] = Math.max(forkBottom[parent], rows[node]);
    deepest[parent] = Math.max(deepest[parent], deepest[node]);
  }
  return tree;
}

function isLeaf(tree, node) {
  return tree.cladeEnd[node] === node + 1;
}

/** The rows whose names contain the text, whatever the case, accents and underscores. */
function rowsMatching(tree, text) {
  const plain = name => name.normalize("NFD").replace(/[\u0300-\u036f]/g, "").replace(/[\s_]+/g, " ").toLowerCase();
  const wanted = plain(text.trim());
  if (!wanted) return [];
  tree.plainNames ??= tree.names.map(plain);
  return [...tree.plainNames.keys()].filter(row => tree.plainNames[row].includes(wanted));
}

/** A node and the branch above it, in words. */
function describe(tree, node) {
  const first = tree.firstRow[node], last = tree.lastRow[node], length = tree.lengths[node];
  const group = isLeaf(tree, node) && tree.groups[tree.groupOfRow[first]];
  return [
    isLeaf(tree, node) ? tree.names[first] : `${count(last - first + 1)} taxa, from ${tree.names[first]} to ${tree.names[last]}`,
    group && `group ${group.name}`,
    length !== null && `branch length ${length} ${tree.unit}`.trim(),
    tree.labels[node] && `${tree.support} ${tree.labels[node]}`,
  ].filter(Boolean).join("; ");
}

function count(number) {
  return number.toLocaleString("en");
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
