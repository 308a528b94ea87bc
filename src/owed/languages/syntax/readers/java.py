from owed.languages.syntax.nodes import Readers, by_name, each

READERS: Readers = {
    **each("method_declaration constructor_declaration", by_name("function")),
    **each("compact_constructor_declaration annotation_type_element_declaration", by_name("function")),
    **each("class_declaration interface_declaration enum_declaration", by_name("type")),
    **each("record_declaration annotation_type_declaration", by_name("type")),
    **each("variable_declarator enum_constant", by_name("other", variable=True)),
}
