"""Resolution of the columns that the user named in `read_table`."""

import attrs

from .headers import HeaderIndex, Name, Names, to_list
from .roles import Role
from .sheet import Sheet, to_categories


@attrs.frozen(kw_only=True)
class DeclaredColumns:
    """Headers by parameter. `roles` covers the main sheet; `joined` are in the targets' only."""

    roles: dict[str, Role]
    targets: list[str]
    features: list[str]
    ids: list[str]
    group: str | None
    split: str | None
    joined: list[str]


def resolve_columns(
    table: Sheet,
    reference: Sheet,
    target: Names,
    groups: Name | None,
    split_column: Name | None,
    features: Names,
    ignore: Names,
    text: Names,
    id: Name | None,
) -> DeclaredColumns:
    """Match names to headers, and convert the `text` columns. `reference` has the targets."""
    headers = HeaderIndex(table.cells.columns, table.source)
    reference_headers = (
        headers if reference is table else HeaderIndex(reference.cells.columns, reference.source)
    )
    targets = reference_headers.resolve_names(target, "target")
    requested_features = headers.resolve_names(features, "features")
    roles = dict.fromkeys(requested_features, Role.FEATURE)
    joined = []

    def declare_column(name: Name | None, parameter_name: str, role: Role) -> str | None:
        if name is None:
            return None
        if name in headers or name not in reference_headers:
            header = headers.resolve_name(name, parameter_name)
            roles[header] = role
        else:
            header = reference_headers.resolve_name(name, parameter_name)
            if role is not Role.ID and header not in targets:
                joined.append(header)
        return header

    for name in to_list(text):
        is_joined = name not in headers and name in reference_headers
        sheet, index = (reference, reference_headers) if is_joined else (table, headers)
        header = index.resolve_name(name, "text")
        sheet.cells[header] = to_categories(sheet.cells[header])
        if not is_joined and not requested_features:
            roles[header] = Role.FEATURE
    roles |= dict.fromkeys(headers.resolve_names(ignore, "ignore"), Role.IGNORED)
    id_header = declare_column(id, "id", Role.ID)
    group = declare_column(groups, "groups", Role.GROUP)
    split = declare_column(split_column, "split_column", Role.SPLIT)
    # A copy of the target in the main sheet must not become a feature either.
    roles |= {
        headers.resolve_name(name, "target"): Role.TARGET for name in targets if name in headers
    }
    ids = [id_header] if id_header is not None and id_header in roles else []
    if not ids and table.row_term == "column" and table.cells.columns[0] not in roles:
        ids = [table.cells.columns[0]]  # the header row of a transposed file
        roles[ids[0]] = Role.ID
    return DeclaredColumns(
        roles=roles,
        targets=targets,
        features=[name for name in requested_features if roles[name] is Role.FEATURE],
        ids=ids,
        group=group,
        split=split,
        joined=joined,
    )
