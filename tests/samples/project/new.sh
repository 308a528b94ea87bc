case ${1-} in
    save) tr a-z A-Z <note.txt >loud.txt && rm note.txt && ln -s loud.txt latest ;;
    greet) echo "hello, $WHO" ;;
    bytes) printf 'caf\351\n' && printf 'a\0\377' >&2 ;;
    size) stty size ;;
    wait) echo ready && exec sleep 20 ;;
    leave) sleep 20 >/dev/null 2>&1 & sleep 0.2 ;;
    '') tr -d '\r' ;;
    *) echo 'no such action' >&2 && exit 2 ;;
esac
